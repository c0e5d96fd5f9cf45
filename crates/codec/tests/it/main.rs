mod goldens;
mod json;
mod properties;
mod protobuf;
mod room;
mod yaml;

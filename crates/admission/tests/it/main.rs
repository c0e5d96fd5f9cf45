mod cases;
mod growth;
mod mock;
mod quota;
mod setup;

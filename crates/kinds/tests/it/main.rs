//! Runs the cases in `cases/`. [`cases`] describes their format.

mod cases;
mod growth;
mod request;

//! The engine, the search and the command line, through the public API.

mod cli;
mod controllers;
mod determinism;
mod driving;
mod engine;
mod fatal;
mod faults;
mod search;

//! The engine, the search and the command line, through the public API.

#[path = "../support/mod.rs"]
mod support;

mod cli;
mod controllers;
mod determinism;
mod driving;
mod engine;
mod fatal;
mod faults;
mod init;
mod manual;
mod reports;
mod search;
mod timeline;

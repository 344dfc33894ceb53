//! Every test that spans crates or processes, in one binary so that it links once.

mod properties;
mod scenarios;
mod structure;
mod support;
mod vectors;

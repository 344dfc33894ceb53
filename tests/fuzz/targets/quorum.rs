#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| quarterdeck_fuzz::quorum::check(input));

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| quarterdeck_fuzz::signers::check(input));

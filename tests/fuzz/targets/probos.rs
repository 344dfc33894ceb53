#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| quarterdeck_fuzz::probos::check(input));

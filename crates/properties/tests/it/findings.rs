//! Inputs that once broke a property.

use pintle_properties::target;

use crate::run;

const FINDINGS: &[(&str, &[u8])] = &[("quantities", b"1000e1000000000"), ("yaml", b"... a")];

#[test]
fn what_was_found_stays_fixed() {
    for (name, input) in FINDINGS {
        run(target(name).unwrap(), input);
    }
}

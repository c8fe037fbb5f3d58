//! The harness must fail a case that is wrong, or no spec would mean anything.

use super::{faults, parse};

tests![a_wrong_case_fails, a_mistyped_fence_fails];

const WRONG_CASE: &str = "## wrong
```java A.java
class A {
    void f() { g(); }
    void g() {}          //> A.f
    void h(int a) {}
    void h(String a) { h(1); }   //> A.h
}
```
```routes
GET /a A.f
```
";

fn a_wrong_case_fails() {
    let expected = [
        "A.java:3: missing call A.f",
        "A.java:5: ambiguous call A.h; pin it to one of @A.java:4 @A.java:5",
        "A.java:2: unexpected call A.g@A.java:3",
        "routes: missing GET /a A.f",
    ];
    assert_eq!(faults(&parse(WRONG_CASE).unwrap()[0]), expected);
}

fn a_mistyped_fence_fails() {
    assert!(parse(&WRONG_CASE.replace("```routes", "```rotes")).is_err());
}

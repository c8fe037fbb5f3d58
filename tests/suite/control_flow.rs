//! A function's blocks and variables, in each language's forms.

use crate::support::{Project, assert_has};

tests![
    branches_and_loops,
    exceptions_pass_through_handlers_and_finally,
    switches_fall_through_and_labels_are_followed,
    variables_of_python_outlive_their_block,
    an_inner_variable_hides_an_outer_one,
    early_returns_of_rust_and_csharp,
    a_unit_without_code_says_so,
];

#[track_caller]
fn check(path: &str, text: &str, expected: &str) {
    let reply = Project::new(&[(path, text)]).run(&["symbol", "f", "--control-flow"]);
    let found = reply.split_once("## Control flow\n").unwrap().1.split("No callers").next().unwrap();
    assert_eq!(found.trim(), expected.trim(), "\n{reply}");
}

fn branches_and_loops() {
    let code = "class A { int f(int[] prices, int cap) {
        int total = 0;
        for (int price : prices) {
            if (price < 0)
                continue;
            total += price;
        }
        while (total > cap)
            total--;
        return total;
    } }";
    let expected = "
B1 lines 2-3 -> B2
B2 line 3 -> B3 for each of prices; B6 otherwise
B3 lines 3-4 -> B4 if price < 0; B5 otherwise
B4 line 5 -> B2 loop back
B5 line 6 -> B2 loop back
B6 line 8 -> B7 if total > cap; B8 otherwise
B7 line 9 -> B6 loop back
B8 line 10 -> return
## Variables
prices: parameter, used at 3
cap: parameter, used at 8
total: set at 2, used at 6,8,9,10; set at 6, used at 6,8,9,10; set at 9, used at 8,9,10
price: set at 3, used at 4,6";
    check("A.java", code, expected);
}

fn exceptions_pass_through_handlers_and_finally() {
    let code = "class A { int f() {
        int state = 0;
        try {
            state = Math.abs(1);
            return state;
        } catch (IllegalStateException e) {
            throw new Error(\"\" + state, e);
        } finally {
            System.out.println(state);
        }
    } }";
    let expected = "
B1 line 2 -> B2
B2 lines 4-5 -> B3 on exception IllegalStateException; B4 on exception; B4
B3 lines 6-7 -> B4 on exception
B4 line 9 -> throw; return
## Variables
state: set at 2, used at 7,9; set at 4, used at 5,7,9
e: set at 6, used at 7";
    check("A.java", code, expected);
}

fn switches_fall_through_and_labels_are_followed() {
    let code = "function f(kind) {
        outer: while (true) {
            switch (kind) {
                case 1:
                    kind = 2;
                case 2:
                    break;
                default:
                    break outer;
            }
        }
        return kind;
        kind = 3;
    }";
    let expected = "
B1 -> B2
B2 line 2 -> B3
B3 line 3 -> B4 in case 1; B5 in case 2; B6 otherwise
B4 line 5 -> B5
B5 line 7 -> B2 break
B6 line 9 -> B7 break
B7 line 12 -> return
B8 line 13 [unreachable] -> return
## Variables
kind: parameter, used at 3,12; set at 5, used at 3,12; set at 13, not used";
    check("a.js", code, expected);
}

fn variables_of_python_outlive_their_block() {
    let code = "def f(a):\n    if a:\n        b = 1\n    else:\n        b = 2\n    return [a for a in range(b)]\n";
    let expected = "
B1 line 2 -> B2 if a; B3 otherwise
B2 line 3 -> B4
B3 line 5 -> B4
B4 line 6 -> return
## Variables
a: parameter, used at 2
b: set at 3, used at 6; set at 5, used at 6";
    check("a.py", code, expected);
}

fn an_inner_variable_hides_an_outer_one() {
    let code = "package a\nfunc f(n int) int {\n\tif n > 0 {\n\t\tn := 1\n\t\tprintln(n)\n\t}\n\treturn n\n}\n";
    let expected = "
B1 line 3 -> B2 if n > 0; B3 otherwise
B2 lines 4-5 -> B3
B3 line 7 -> return
## Variables
n: parameter, used at 3,7
n: set at 4, used at 5";
    check("a.go", code, expected);
}

fn early_returns_of_rust_and_csharp() {
    let expected = "
B1 line 2 -> return if a fails; B2 otherwise
B2 lines 2-3 -> return
## Variables
a: parameter, used at 2
b: set at 2, used at 3";
    check("a.rs", "fn f(a: Option<u8>) -> Option<u8> {\n    let b = a?;\n    Some(b)\n}\n", expected);
    let expected = "
B1 line 2 -> B2 if a is null; B3 otherwise
B2 line 3 -> throw
B3 line 4 -> return
## Variables
a: parameter, used at 2";
    check("A.cs", "class A { void f(string a) {\n _ = a\n ?? throw new System.Exception();\n return; } }", expected);
}

fn a_unit_without_code_says_so() {
    let reply = Project::new(&[("A.java", "interface A { void f(); }")]).run(&["symbol", "f", "--control-flow"]);
    assert_has(&reply, "no code of its own");
}

//! The tutorial's program, as a process. Its own test runs with the program's.

use crate::common::{eventually, watched};
use crate::fixture::{body, request};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

#[test]
fn the_page_has_the_whole_program() {
    let blocks = include_str!("../../../docs/tutorial.md").split("```rust\n").skip(1);
    let code = Vec::from_iter(blocks.map(|block| block.split_once("```").unwrap().0));
    let (_summary, program) = include_str!("../../src/bin/tutorial.rs").split_once("\n\n").unwrap();
    assert_eq!(code.join("\n"), program);
}

#[test]
fn the_service_answers_beside_a_hog_on_one_proc() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tutorial"));
    command.arg("127.0.0.1:0").env("GMP_MAXPROCS", "1").stdout(Stdio::piped());
    let stop = |mut child: std::process::Child| _ = child.kill().and_then(|()| child.wait());
    let mut service = scopeguard::guard(command.spawn().unwrap(), stop);
    watched("the tutorial", || {
        let mut banner = String::new();
        BufReader::new(service.stdout.as_mut().unwrap()).read_line(&mut banner).unwrap();
        let address = banner.trim().strip_prefix("listening on ").expect(&banner).parse().unwrap();
        let _hog = request(address, "/primes/1000000000");
        eventually(|| body(&mut request(address, "/health")) == "ok, 1 busy\n");
    });
}

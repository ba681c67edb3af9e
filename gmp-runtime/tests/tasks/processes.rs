//! Waiting for children holds no thread.

use crate::common::{on_every_backend, watched};
use gmp_runtime::prelude::*;
use gmp_runtime::{JoinSet, Runtime, process};
use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

fn shell(script: &str, input: impl Into<Stdio>) -> Child {
    let mut command = Command::new("sh");
    command.args(["-c", script]).stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

#[test]
fn one_thread_waits_for_many_children() {
    on_every_backend(|builder| {
        let rt = builder.procs(1).max_threads(1).build().unwrap();
        let (reader, writer) = std::io::pipe().unwrap();
        let start = |code| {
            let mut child = shell(&format!("read line; exit {code}"), reader.try_clone().unwrap());
            rt.spawn(async move { process::wait(&mut child).await.unwrap().code().unwrap() })
        };
        let set = JoinSet::from_iter((0..10).map(start));
        // It would never run if a wait kept the only thread.
        rt.spawn(async move { (&writer).write_all(&[b'\n'; 10]) });
        let mut codes = rt.block_on(set.join_all());
        codes.sort_unstable();
        assert!(codes.into_iter().eq(0..10));
    });
}

#[test]
fn a_wait_can_time_out_and_be_repeated() {
    for builder in [Runtime::builder(), Runtime::builder().deterministic(0)] {
        let (reader, _writer) = std::io::pipe().unwrap();
        let mut child = shell("read line", reader);
        let test = async {
            assert!(process::wait(&mut child).timeout(Duration::from_millis(5)).await.is_err());
            child.kill().unwrap();
            let status = process::wait(&mut child).await.unwrap();
            assert!(status.code().is_none() && process::wait(&mut child).await.unwrap() == status);
        };
        watched("the child", || builder.build().unwrap().block_on(test));
    }
}

#[test]
fn both_outputs_are_read_at_once_and_the_input_is_closed() {
    let script = "cat; head -c 300000 /dev/zero >&2; head -c 200000 /dev/zero; exit 3";
    let mut child = shell(script, Stdio::piped());
    let output = watched("the child", || gmp_runtime::run(process::wait_with_output(&mut child)));
    let output = output.unwrap();
    assert_eq!(
        (output.status.code(), output.stdout.len(), output.stderr.len()),
        (Some(3), 200_000, 300_000)
    );
}

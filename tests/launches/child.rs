//! Runs a test again in a process of its own, for what belongs to a whole process: its variables and its memory.

use std::process::Command;

const SETTING: &str = "KERNEL_TEST_CHILD";

/// In the child, what it was asked to do.
pub fn setting() -> Option<String> {
    std::env::var(SETTING).ok()
}

/// The command that runs one test as a child.
pub fn command(test: &str, setting: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture"]).env(SETTING, setting);
    command
}

/// Gives the child's output, once it has passed.
pub fn run(test: &str, setting: &str, variables: &[(&str, &str)]) -> String {
    let output = command(test, setting).envs(variables.iter().copied()).output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
    text
}

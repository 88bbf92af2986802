//! What rustc shows for each mistake in `tests/ui`. `TRYBUILD=overwrite` rewrites the `.stderr` files.

#[test]
fn each_mistake_gives_its_message() {
    trybuild::TestCases::new().compile_fail("tests/ui/*/*.rs");
}

#[test]
fn one_mistake_gives_one_error() {
    let messages = expected_messages();
    assert!(messages.len() >= 60);
    for (name, message) in messages {
        let errors = message.lines().filter(|line| line.starts_with("error")).count();
        let expected = match name.as_str() {
            "three_mistakes" => 3,
            // rustc reports each import of the name.
            "two_device_functions" => 3,
            // rustc reports each member of the cycle.
            "cycle_of_separate_items" => 2,
            _ => 1,
        };
        assert_eq!(errors, expected, "{name}:\n{message}");
        assert!(!message.contains("a bug in kernel-core"), "{name}:\n{message}");
    }
}

/// The name and the contents of each `.stderr` file.
pub fn expected_messages() -> Vec<(String, String)> {
    let entries = |folder: std::path::PathBuf| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries("tests/ui".into()).flat_map(entries);
    files
        .filter(|path| path.extension().is_some_and(|extension| extension == "stderr"))
        .map(|path| (path.file_stem().unwrap().to_string_lossy().into(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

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
            _ => 1,
        };
        assert_eq!(errors, expected, "{name}:\n{message}");
        assert!(!message.contains("a bug in kernel-core"), "{name}:\n{message}");
    }
}

#[test]
fn no_error_is_in_the_macros_own_terms() {
    for (name, message) in expected_messages() {
        assert!(!message.contains("evaluation panicked"), "{name}:\n{message}");
        let source =
            std::fs::read_to_string(sources().find(|path| path.ends_with(format!("{name}.rs"))).unwrap()).unwrap();
        // rustc closes with the path of the macro that wrote the error, which is one of the library's.
        let text = message
            .replace("`::kernel_core::__private::compile`", "")
            .replace("`::kernel_core::__private::define`", "");
        let lines = text.lines().filter(|line| !line.trim_start().starts_with("-->"));
        for word in
            lines.flat_map(|line| line.split(|character: char| !character.is_alphanumeric() && character != '_'))
        {
            let is_numbered = word.rsplit_once('_').is_some_and(|(_, end)| end.parse::<u64>().is_ok());
            let is_sentence = word.matches('_').count() >= 4
                || word.matches(char::is_uppercase).count() >= 4 && word.contains(char::is_lowercase);
            assert!(
                !(word.starts_with("__") || is_numbered || is_sentence)
                    || source.contains(word)
                    || word.trim_matches('_').is_empty(),
                "{name} shows `{word}`"
            );
        }
        // Each item that an error calls unmarked is defined in the test, with no mark.
        for (before, _) in message.match_indices("` is not marked").map(|(at, _)| message.split_at(at)) {
            let item = before.rsplit(['`', ':']).next().unwrap();
            let definitions = ["fn ", "const ", "struct ", "!("].map(|start| source.find(&format!("{start}{item}")));
            let start = definitions.into_iter().flatten().next().unwrap_or_else(|| panic!("{name}:\n{message}"));
            let attributes = source[..start].rsplit(['{', '}', ';']).next().unwrap();
            assert!(!attributes.contains("#[device]"), "{name}:\n{message}");
        }
    }
}

fn sources() -> impl Iterator<Item = std::path::PathBuf> {
    let entries = |folder: std::path::PathBuf| std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries("tests/ui".into()).flat_map(entries)
}

/// The name and the contents of each `.stderr` file.
pub fn expected_messages() -> Vec<(String, String)> {
    sources()
        .filter(|path| path.extension().is_some_and(|extension| extension == "stderr"))
        .map(|path| (path.file_stem().unwrap().to_string_lossy().into(), std::fs::read_to_string(path).unwrap()))
        .collect()
}

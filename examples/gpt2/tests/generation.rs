//! The real model against another implementation's logits, and the program on files that are missing or damaged.

use gpt2::files::Source;
use kernel_core::prelude::*;
use serde::Deserialize;
use std::path::Path;
use std::process::Command;

/// What `reference.py` writes.
#[derive(Deserialize)]
struct Reference {
    model: String,
    prompt: String,
    text: String,
    tokens: Vec<u32>,
    stride: usize,
    logits: Vec<Vec<f32>>,
}

fn reference() -> Reference {
    serde_json::from_str(include_str!("reference.json")).unwrap()
}

/// The program's output, or its error.
fn run(model: &str, prompt: &str, tokens: usize) -> Result<String, String> {
    let arguments = ["--model", model, "--tokens", &tokens.to_string(), prompt];
    let output = Command::new(env!("CARGO_BIN_EXE_gpt2")).args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[test]
#[ignore = "it downloads 350 MB"]
fn distilgpt2_agrees_with_transformers() -> anyhow::Result<()> {
    let (reference, device) = (reference(), Device::new()?);
    let (source, given) = (Source(&reference.model), reference.tokens.len() - reference.logits.len());
    let mut model = source.model(&device, source.config()?.0)?;
    device.write(model.tokens.slice_mut(..given), &reference.tokens[..given])?;
    for (end, expected) in (given..).zip(&reference.logits) {
        model.advance(&device, if end == given { 0 } else { end - 1 }, end)?;
        let found = model.logits.to_vec()?.into_iter().step_by(reference.stride);
        let error =
            found.zip(expected).map(|(found, expected)| (found - expected).abs()).max_by(f32::total_cmp).unwrap();
        println!("the logits after {end} tokens are within {error}");
        // They are near -70, where neighbouring values of an `f16` are 0.06 apart.
        assert!(error < 0.1);
    }
    assert_eq!(model.tokens.slice(..reference.tokens.len()).to_vec()?, reference.tokens);
    assert_eq!(run(&reference.model, &reference.prompt, reference.logits.len()), Ok(reference.text + "\n"));
    Ok(())
}

const CONFIG: &str = r#"{"model_type": "gpt2", "n_layer": 0, "n_head": 1, "n_embd": 2, "n_positions": 3, "vocab_size": 2,
    "layer_norm_epsilon": 1e-5}"#;
const TOKENIZER: &str = r#"{"version": "1.0", "added_tokens": [], "decoder": {"type": "Fuse"},
    "model": {"type": "BPE", "vocab": {"a": 0, "b": 1}, "merges": []}}"#;

/// A model with no layers, which follows each letter with the other.
fn weights() -> Vec<u8> {
    let tensors: [(&str, &[usize], &[f32]); 4] = [
        ("wte.weight", &[2, 2], &[1.0, 0.0, 0.0, 1.0]),
        ("wpe.weight", &[3, 2], &[0.0; 6]),
        ("ln_f.weight", &[2], &[-1.0; 2]),
        ("ln_f.bias", &[2], &[0.0; 2]),
    ];
    let bytes = tensors.map(|(_, _, values)| Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes())));
    let view = |shape: &[usize], bytes| {
        safetensors::tensor::TensorView::new(safetensors::Dtype::F32, shape.to_vec(), bytes).unwrap()
    };
    safetensors::serialize(
        tensors.iter().zip(&bytes).map(|(&(name, shape, _), bytes)| (name, view(shape, bytes))),
        None,
    )
    .unwrap()
}

#[test]
fn a_folder_works_and_each_fault_in_it_is_named() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("gpt2");
    std::fs::create_dir_all(&folder).unwrap();
    let files =
        [("config.json", CONFIG.into()), ("tokenizer.json", TOKENIZER.into()), ("model.safetensors", weights())];
    let restore = || files.iter().for_each(|(name, bytes)| std::fs::write(folder.join(name), bytes).unwrap());
    let run = |prompt| run(folder.to_str().unwrap(), prompt, 5);
    let fails = |prompt, expected: &[&str]| {
        let error = run(prompt).unwrap_err();
        assert!(expected.iter().all(|part| error.contains(part)), "{error}");
        restore();
    };
    restore();
    assert_eq!(run("aa"), Ok("aaba\n".to_owned()));
    fails("", &["the prompt is empty"]);
    fails("aaaa", &["the prompt has 4 tokens, and the model takes at most 3"]);
    for (name, bytes) in &files {
        std::fs::remove_file(folder.join(name)).unwrap();
        fails("a", &["cannot read", name]);
        std::fs::write(folder.join(name), &bytes[..bytes.len() - 3]).unwrap();
        fails("a", &[name, if *name == "config.json" { "EOF" } else { "is cut off" }]);
    }
    for (from, to, expected) in [
        ("\"gpt2\"", "\"llama\"", "its `model_type` is \"llama\""),
        ("\"n_layer\": 0", "\"n_layer\": 1", "it has no tensor `h.0.ln_1.weight`"),
        ("\"n_embd\": 2", "\"n_embd\": 4", "`wte.weight` has the shape [2, 2], but config.json gives [2, 4]"),
    ] {
        std::fs::write(folder.join("config.json"), CONFIG.replace(from, to)).unwrap();
        fails("a", &[expected]);
    }
}

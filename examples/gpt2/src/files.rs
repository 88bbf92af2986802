//! A model's three files, from a folder or from the Hugging Face hub.

use crate::model::{Model, Sizes};
use anyhow::{Context, Result, anyhow, bail, ensure};
use kernel_core::prelude::*;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use tokenizers::Tokenizer;

/// What `config.json` says of a model.
#[derive(Deserialize)]
struct Config {
    n_layer: usize,
    n_head: usize,
    n_embd: usize,
    n_inner: Option<usize>,
    n_positions: usize,
    vocab_size: usize,
    layer_norm_epsilon: f32,
    eos_token_id: Option<u32>,
}

/// Settings that change the arithmetic, with the only value that is supported.
const REQUIRED: [(&str, &str); 5] = [
    ("model_type", "\"gpt2\""),
    ("activation_function", "\"gelu_new\""),
    ("scale_attn_weights", "true"),
    ("scale_attn_by_inverse_layer_idx", "false"),
    ("tie_word_embeddings", "true"),
];

/// A model's folder, or its name on the hub.
pub struct Source<'a>(pub &'a str);

impl Source<'_> {
    fn file(&self, name: &str) -> Result<(PathBuf, Vec<u8>)> {
        let (model, folder) = (self.0, Path::new(self.0));
        let path = if folder.is_dir() {
            folder.join(name)
        } else {
            let hub = hf_hub::api::tokio::ApiBuilder::from_env().with_progress(true).build()?;
            let download = tokio::runtime::Runtime::new()?.block_on(hub.model(model.to_owned()).get(name));
            download.with_context(|| format!("`{model}` is no folder, and the hub did not give its {name}"))?
        };
        let bytes = std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok((path, bytes))
    }

    /// The model's sizes, and the token that ends a text.
    pub fn config(&self) -> Result<(Sizes, Option<u32>)> {
        let (path, bytes) = self.file("config.json")?;
        let parse = || {
            let settings: serde_json::Value =
                serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes))?;
            for (key, expected) in REQUIRED {
                let found = settings.get(key).map_or(expected.to_owned(), ToString::to_string);
                ensure!(found == expected, "its `{key}` is {found}, and only {expected} is supported");
            }
            let config = Config::deserialize(settings)?;
            let (width, heads) = (config.n_embd, config.n_head);
            ensure!(width > 0 && width.is_multiple_of(heads), "its {heads} heads do not share a width of {width}");
            let sizes = Sizes {
                layers: config.n_layer,
                heads,
                width,
                hidden: config.n_inner.filter(|&inner| inner > 0).unwrap_or(width.saturating_mul(4)),
                context: config.n_positions,
                vocabulary: config.vocab_size,
                epsilon: config.layer_norm_epsilon,
            };
            Ok((sizes, config.eos_token_id))
        };
        parse().with_context(|| format!("{} does not describe a GPT-2 model", path.display()))
    }

    pub fn tokenizer(&self) -> Result<Tokenizer> {
        let (path, bytes) = self.file("tokenizer.json")?;
        let tokenizer = tokenizers::from_bytes(bytes).map_err(anyhow::Error::from_boxed);
        tokenizer.with_context(|| format!("{} is cut off or damaged", path.display()))
    }

    pub fn model(&self, device: &Device, sizes: Sizes) -> Result<Model> {
        let (path, bytes) = self.file("model.safetensors")?;
        let file =
            SafeTensors::deserialize(&bytes).with_context(|| format!("{} is cut off or damaged", path.display()))?;
        Model::new(device, sizes, |name, shape| tensor(&file, name, shape))
            .with_context(|| format!("cannot load {}", path.display()))
    }
}

fn tensor(file: &SafeTensors, name: &str, shape: &[usize]) -> Result<Vec<f16>> {
    let found = file.tensor(name).or_else(|_| file.tensor(&format!("transformer.{name}")));
    let found = found.map_err(|_| anyhow!("it has no tensor `{name}`"))?;
    // The file has a column for each output of a layer's maps. Rows are quicker to multiply by one token.
    let is_transposed = name.starts_with("h.") && shape.len() == 2;
    let stored = if is_transposed { vec![shape[1], shape[0]] } else { shape.to_vec() };
    ensure!(found.shape() == stored, "`{name}` has the shape {:?}, but config.json gives {stored:?}", found.shape());
    let values: Vec<f16> = match found.dtype() {
        Dtype::F32 => found.data().as_chunks().0.iter().map(|&it| f16::from_f32(f32::from_le_bytes(it))).collect(),
        Dtype::BF16 => {
            found.data().as_chunks().0.iter().map(|&it| f16::from_f32(bf16::from_le_bytes(it).into())).collect()
        }
        Dtype::F16 => found.data().as_chunks().0.iter().map(|&it| f16::from_le_bytes(it)).collect(),
        other => bail!("`{name}` holds {other}, and only F32, F16 and BF16 are supported"),
    };
    ensure!(values.iter().all(|value| value.is_finite()), "`{name}` has a value that no `f16` holds");
    if !is_transposed {
        return Ok(values);
    }
    Ok((0..values.len()).map(|at| values[at % shape[1] * shape[0] + at / shape[1]]).collect())
}

//! Continues a prompt with the likeliest token, again and again, and prints the text as it comes.

use anyhow::{Error, Result, ensure};
use clap::Parser;
use gpt2::files::Source;
use kernel_core::prelude::*;
use std::io::Write;
use tokenizers::{DecodeOptions, EncodeOptions};

/// Streams text from GPT-2.
#[derive(Parser)]
struct Arguments {
    /// The text to continue
    prompt: String,
    /// A name on the Hugging Face hub, or a folder with config.json, tokenizer.json and model.safetensors
    #[arg(long, default_value = "openai-community/gpt2")]
    model: String,
    /// The most tokens to add
    #[arg(long, default_value_t = 50)]
    tokens: usize,
}

fn main() -> Result<()> {
    let Arguments { prompt, model, tokens } = Arguments::parse();
    let source = Source(&model);
    let ((sizes, end_of_text), tokenizer) = (source.config()?, source.tokenizer()?);
    let encoded = tokenizer.encode(prompt.as_str(), &EncodeOptions::default()).wait().map_err(Error::from_boxed)?;
    let (given, context) = (encoded[0].ids(), sizes.context);
    ensure!(!given.is_empty(), "the prompt is empty");
    ensure!(given.len() <= context, "the prompt has {} tokens, and the model takes at most {context}", given.len());

    let device = Device::new()?;
    let mut model = source.model(&device, sizes)?;
    device.write(model.tokens.slice_mut(..given.len()), given)?;
    device.precompile(|recorder| model.advance(recorder, 0, given.len()).and(model.advance(recorder, 0, 1)))?;

    let (mut text, mut out) = (tokenizer.decode_stream(given.to_vec(), DecodeOptions::default()), std::io::stdout());
    write!(out, "{prompt}")?;
    let mut start = 0;
    for end in (given.len()..).take(tokens) {
        if end > context {
            eprintln!("\nThe model's context of {context} tokens is full.");
            break;
        }
        model.advance(&device, start, end)?;
        let token = model.tokens.slice(end..=end).to_vec()?;
        if Some(token[0]) == end_of_text {
            break;
        }
        write!(out, "{}", text.step(&token).map_err(Error::from_boxed)?.unwrap_or_default())?;
        out.flush()?;
        start = end;
    }
    Ok(writeln!(out)?)
}

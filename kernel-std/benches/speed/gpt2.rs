//! GPT-2 small, as `examples/gpt2` runs it, with made-up weights that the peer makes too.

#[path = "../../../examples/gpt2/src/model.rs"]
mod model;

use crate::harness::{Bench, Work, median};
use crate::launches::in_cold_process;
use kernel_core::Result;
use kernel_core::prelude::*;
use model::{Model, Sizes};
use std::time::Instant;

/// Set in the process that times its first token.
pub const FIRST_TOKEN: &str = "KERNEL_BENCH_FIRST_TOKEN";

const SMALL: Sizes =
    Sizes { layers: 12, heads: 12, width: 768, hidden: 3072, context: 1024, vocabulary: 50257, epsilon: 1e-5 };
const TINY: Sizes = Sizes { layers: 1, heads: 2, width: 128, hidden: 256, context: 32, vocabulary: 503, epsilon: 1e-5 };

/// `weights` in `tensor_peers.py` gives the same numbers.
fn noise(name: &str, len: usize) -> impl Iterator<Item = u32> {
    let seed = name.bytes().fold(0u32, |seed, byte| seed.wrapping_mul(31).wrapping_add(byte.into()));
    let mix = |word: u32| (word ^ word >> 16).wrapping_mul(0x045d_9f3b);
    (0..len as u32).map(move |index| mix(mix(index.wrapping_add(seed))) >> 16)
}

fn load(device: &Device, sizes: Sizes) -> Result<Model> {
    let mut model = Model::new(device, sizes, |name, shape| {
        let centre = if name.contains("ln_") && name.ends_with("weight") { 1.0 } else { 0.0 };
        let value = |word: u32| f16::from_f32(centre + (word as f32 - 32768.0) / 524_288.0);
        Result::<_>::Ok(noise(name, shape.iter().product()).map(value).collect())
    })?;
    let tokens = Vec::from_iter(noise("tokens", sizes.context + 1).map(|word| word % sizes.vocabulary as u32));
    device.write(&mut model.tokens, &tokens)?;
    Ok(model)
}

pub fn run(bench: &mut Bench) -> Result<()> {
    let sizes = if bench.small { TINY } else { SMALL };
    let (device, context, half) = (bench.device.clone(), sizes.context, sizes.context / 2);
    if bench.wants("GPT-2 small;") {
        let mut model = load(&device, sizes)?;
        let tokens = model.tokens.to_vec()?;
        // The peer's logits are the check, if there is a peer. The other way through the model is one in any case.
        let mut logits_after = |steps: [usize; 3]| {
            steps.windows(2).try_for_each(|ends| {
                device.write(&mut model.tokens, &tokens)?;
                model.advance(&device, ends[0], ends[1])
            })?;
            device.write(&mut model.tokens, &tokens)?;
            model.logits.to_vec()
        };
        let expected = [logits_after([0, 7, half + 1])?, logits_after([0, context - 1, context])?];
        let cases =
            [(format!("a prompt of {context}"), 0, context, 1), (format!("one token at {half}"), half, half + 1, 0)];
        for (case, start, end, check) in cases {
            let (name, peer) = (format!("GPT-2 small, {case}"), format!("PyTorch GPT-2, {case}"));
            let is_right = |bench: &Bench, model: &Model| {
                let (logits, near) = (model.logits.to_vec()?, |x: f32, y: f32| (x - y).abs() < 0.03);
                let peers = |at: usize| bench.peer(&format!("{peer}, logit {at}"));
                let agrees = (0..16).all(|at| peers(at).is_none_or(|theirs| near(logits[at], theirs as f32)));
                Result::<_>::Ok(agrees && logits.iter().zip(&expected[check]).all(|(&x, &y)| near(x, y)))
            };
            bench.with_each_variant(|bench| {
                let time = bench.time(|| model.advance(&device, start, end))?;
                bench.report(&name, time, Work::Items(end - start), &peer, is_right(bench, &model)?)?;
                let graph = device.capture(|recorder| model.advance(recorder, start, end))?;
                let time = bench.time(|| graph.replay())?;
                bench.report(
                    &format!("{name}, replayed"),
                    time,
                    Work::Items(end - start),
                    &peer,
                    is_right(bench, &model)?,
                )
            })?;
        }
    }
    let name = "first token of GPT-2 small in a process, cold";
    if bench.wants(name) && !bench.small {
        let runs = Vec::from_iter((0..3).map(|_| in_cold_process(FIRST_TOKEN, "")));
        let time = median(runs.iter().map(|time| time.unwrap_or(f64::NAN)).collect());
        bench.report(name, time, Work::Items(1), "PyTorch GPT-2, first token", !runs.contains(&None))?;
    }
    Ok(())
}

/// Prints the milliseconds from having the weights on the device to having the token that follows a full prompt.
pub fn first_token() -> Result<()> {
    let (device, end) = (Device::new()?, SMALL.context);
    let mut model = load(&device, SMALL)?;
    device.sync()?;
    let start = Instant::now();
    device.precompile(|recorder| model.advance(recorder, 0, end))?;
    model.advance(&device, 0, end)?;
    let token = model.tokens.slice(end..).to_vec()?[0];
    let (time, logits) = (start.elapsed(), model.logits.to_vec()?);
    assert!(logits.iter().all(|&logit| logit <= logits[token as usize]));
    println!("{}", time.as_secs_f64() * 1e3);
    Ok(())
}

//! GPT-2's forward pass, with `f16` weights and activations and `f32` sums.

use kernel_core::prelude::*;
use kernel_core::{Error, Result};
use kernel_std::{Activation, AttentionOptions, MatmulOptions, Matrix, Tensor};
use kernel_std::{argmax_rows, attention, layer_norm, matmul, matmul_with};

/// The sizes of a model.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub layers: usize,
    pub heads: usize,
    /// The numbers that stand for a token between layers, and inside a layer's feed-forward part.
    pub width: usize,
    pub hidden: usize,
    /// The most tokens in a text.
    pub context: usize,
    pub vocabulary: usize,
    pub epsilon: f32,
}

/// A linear map with a row of weights for each output, or a layer norm.
struct Affine {
    weight: Buffer<f16>,
    bias: Buffer<f16>,
}

struct Layer {
    attention_norm: Affine,
    attention_in: Affine,
    attention_out: Affine,
    mlp_norm: Affine,
    mlp_in: Affine,
    mlp_out: Affine,
    /// A row for each position so far: its query, its key and its value.
    cache: Buffer<f16>,
}

/// A model on a device, and what it remembers of one text.
pub struct Model {
    sizes: Sizes,
    token_embeddings: Buffer<f16>,
    position_embeddings: Buffer<f16>,
    layers: Vec<Layer>,
    last_norm: Affine,
    /// The residual stream, and room for what is made from it.
    stream: Buffer<f16>,
    normed: Buffer<f16>,
    hidden: Buffer<f16>,
    /// The text's tokens, and room for one more.
    pub tokens: Buffer<u32>,
    /// The score of each token as the next.
    pub logits: Buffer<f32>,
}

impl Model {
    /// `tensor` gives the values for a name and a shape.
    pub fn new<E: From<Error>>(
        device: &Device,
        sizes: Sizes,
        tensor: impl Fn(&str, &[usize]) -> Result<Vec<f16>, E>,
    ) -> Result<Self, E> {
        let Sizes { width, hidden, context, vocabulary, .. } = sizes;
        let load = |name: &str, shape: &[usize]| Ok::<_, E>(device.upload(&tensor(name, shape)?)?);
        let affine = |name: &str, shape: &[usize]| {
            let (weight, bias) = (load(&format!("{name}.weight"), shape)?, load(&format!("{name}.bias"), &shape[..1])?);
            Ok::<_, E>(Affine { weight, bias })
        };
        let layer = |number: usize| {
            let part = |name: &str, shape: &[usize]| affine(&format!("h.{number}.{name}"), shape);
            Ok::<_, E>(Layer {
                attention_norm: part("ln_1", &[width])?,
                attention_in: part("attn.c_attn", &[3 * width, width])?,
                attention_out: part("attn.c_proj", &[width, width])?,
                mlp_norm: part("ln_2", &[width])?,
                mlp_in: part("mlp.c_fc", &[hidden, width])?,
                mlp_out: part("mlp.c_proj", &[width, hidden])?,
                cache: device.zeros(context * 3 * width)?,
            })
        };
        Ok(Self {
            sizes,
            token_embeddings: load("wte.weight", &[vocabulary, width])?,
            position_embeddings: load("wpe.weight", &[context, width])?,
            layers: (0..sizes.layers).map(layer).collect::<Result<_, E>>()?,
            last_norm: affine("ln_f", &[width])?,
            stream: device.zeros(context * width)?,
            normed: device.zeros(context * width)?,
            hidden: device.zeros(context * hidden)?,
            tokens: device.zeros(context + 1)?,
            logits: device.zeros(vocabulary)?,
        })
    }

    /// Reads the tokens from `start` to `end`, having read those before. Sets the logits, and puts the likeliest token at `end`.
    pub fn advance(&mut self, recorder: &impl Recorder, start: usize, end: usize) -> Result<()> {
        let (Sizes { heads, width, vocabulary, epsilon, .. }, len) = (self.sizes, end - start);
        let (stream, normed, hidden) = (&mut self.stream, &mut self.normed, &mut self.hidden);
        let (tokens, positions) = (self.tokens.slice(start..end), self.position_embeddings.slice(start * width..));
        recorder.dispatch(
            Grid::covering([width, len]),
            embed(width, tokens, &self.token_embeddings, positions, &mut *stream),
        )?;

        let norm = |it: &Affine, from: View<f16>, to: ViewMut<f16>, len: usize| {
            layer_norm(
                recorder,
                Matrix::new(from, len, width),
                &it.weight,
                &it.bias,
                Matrix::new(to, len, width),
                epsilon,
            )
        };
        let linear = |it: &Affine, from: &Buffer<f16>, to: ViewMut<f16>, beta: f32, activation: Activation| {
            let (outputs, inputs) = (it.bias.len(), it.weight.len() / it.bias.len());
            let weight = Matrix::new(&it.weight, outputs, inputs).transposed();
            let options = MatmulOptions::default().bias(&it.bias).beta(beta).activation(activation);
            matmul_with(recorder, Matrix::new(from, len, inputs), weight, Matrix::new(to, len, outputs), options)
        };
        let (size, causal) = (width / heads, AttentionOptions::default().causal(true));
        for layer in &mut self.layers {
            norm(&layer.attention_norm, stream.slice(..), normed.into(), len)?;
            linear(&layer.attention_in, normed, layer.cache.slice_mut(start * 3 * width..), 0.0, Activation::None)?;
            let cached = |first: usize, len| {
                Tensor::new(layer.cache.slice(first..), [1, heads, len, size]).strides([0, size, 3 * width])
            };
            let mixed = Tensor::new(&mut *normed, [1, heads, len, size]).strides([0, size, width]);
            attention(
                recorder,
                cached(start * 3 * width, len),
                cached(width, end),
                cached(2 * width, end),
                mixed,
                causal,
            )?;
            linear(&layer.attention_out, normed, stream.into(), 1.0, Activation::None)?;

            norm(&layer.mlp_norm, stream.slice(..), normed.into(), len)?;
            linear(&layer.mlp_in, normed, hidden.into(), 0.0, Activation::GeluTanh)?;
            linear(&layer.mlp_out, hidden, stream.into(), 1.0, Activation::None)?;
        }

        norm(&self.last_norm, stream.slice((len - 1) * width..), normed.into(), 1)?;
        let embeddings = Matrix::new(&self.token_embeddings, vocabulary, width).transposed();
        matmul(recorder, Matrix::new(&*normed, 1, width), embeddings, Matrix::new(&mut self.logits, 1, vocabulary))?;
        argmax_rows(recorder, Matrix::new(&self.logits, 1, vocabulary), self.tokens.slice_mut(end..=end))
    }
}

#[kernel(workgroup_size = 256)]
fn embed(width: usize, tokens: &[u32], of_tokens: &[f16], of_positions: &[f16], stream: &mut [f16]) {
    let (column, row) = (global_id().x, global_id().y);
    if column < width {
        stream[row * width + column] =
            of_tokens[tokens[row] as usize * width + column] + of_positions[row * width + column];
    }
}

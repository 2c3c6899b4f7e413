//! The BERT encoder of sentence-transformers/all-MiniLM-L6-v2, from candle's own layers.

use candle_core::{Module, Result, Tensor};
use candle_nn::{Embedding, LayerNorm, Linear, VarBuilder, embedding, layer_norm, linear, ops};

const WIDTH: usize = 384;
const HEADS: usize = 12;
const LAYERS: usize = 6;
const VOCABULARY: usize = 30522;
const POSITIONS: usize = 512;

/// A linear map whose result is added to an earlier value, and normalised.
struct Residual(Linear, LayerNorm);

impl Residual {
    fn load(inputs: usize, weights: VarBuilder) -> Result<Self> {
        Ok(Self(
            linear(inputs, WIDTH, weights.pp("dense"))?,
            layer_norm(WIDTH, 1e-12, weights.pp("LayerNorm"))?,
        ))
    }

    fn apply(&self, x: &Tensor, earlier: &Tensor) -> Result<Tensor> {
        self.1.forward(&(self.0.forward(x)? + earlier)?)
    }
}

struct Layer {
    query: Linear,
    key: Linear,
    value: Linear,
    after_attention: Residual,
    widen: Linear,
    narrow: Residual,
}

impl Layer {
    fn load(weights: VarBuilder) -> Result<Self> {
        let attention = |name| linear(WIDTH, WIDTH, weights.pp("attention.self").pp(name));
        Ok(Self {
            query: attention("query")?,
            key: attention("key")?,
            value: attention("value")?,
            after_attention: Residual::load(WIDTH, weights.pp("attention.output"))?,
            widen: linear(WIDTH, 4 * WIDTH, weights.pp("intermediate.dense"))?,
            narrow: Residual::load(4 * WIDTH, weights.pp("output"))?,
        })
    }

    fn apply(&self, x: &Tensor) -> Result<Tensor> {
        let (sentences, tokens, _) = x.dims3()?;
        let by_heads = |map: &Linear| {
            map.forward(x)?.reshape((sentences, tokens, HEADS, ()))?.transpose(1, 2)?.contiguous()
        };
        let scores = by_heads(&self.query)?.matmul(&by_heads(&self.key)?.t()?)?;
        let shares = ops::softmax_last_dim(&(scores / ((WIDTH / HEADS) as f64).sqrt())?)?;
        let mixed = shares.matmul(&by_heads(&self.value)?)?.transpose(1, 2)?.reshape(x.shape())?;
        let x = self.after_attention.apply(&mixed, x)?;
        self.narrow.apply(&self.widen.forward(&x)?.gelu_erf()?, &x)
    }
}

pub struct Encoder {
    words: Embedding,
    /// For each position, with the embedding of the first segment added.
    positions: Tensor,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

impl Encoder {
    pub fn load(weights: VarBuilder) -> Result<Self> {
        let tables = weights.pp("embeddings");
        let segment = tables.get((2, WIDTH), "token_type_embeddings.weight")?.get(0)?;
        let layer = |index| Layer::load(weights.pp("encoder.layer").pp(index));
        Ok(Self {
            words: embedding(VOCABULARY, WIDTH, tables.pp("word_embeddings"))?,
            positions: tables
                .get((POSITIONS, WIDTH), "position_embeddings.weight")?
                .broadcast_add(&segment)?,
            norm: layer_norm(WIDTH, 1e-12, tables.pp("LayerNorm"))?,
            layers: (0..LAYERS).map(layer).collect::<Result<_>>()?,
        })
    }

    /// The embedding of each row of token ids.
    pub fn embed(&self, ids: &Tensor) -> Result<Tensor> {
        let x =
            self.words.forward(ids)?.broadcast_add(&self.positions.narrow(0, 0, ids.dim(1)?)?)?;
        self.layers.iter().try_fold(self.norm.forward(&x)?, |x, layer| layer.apply(&x))?.mean(1)
    }
}

"""The wildfire networks in Keras on TensorFlow, with its own ConvLSTM and oneDNN."""

import pathlib
from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from benchmarks.cases import Case
from benchmarks.timing import Measurement, measure, require_same


def fire_step(case: Case, scratch: pathlib.Path) -> Measurement:
    sample, batch = np.load(scratch / "sample.npz"), case.spec.train.batch_size
    model = _network(case, np.load(scratch / "weights.npz"), sample["x"].shape[1:])
    require_same(model(sample["x"]).numpy(), sample["y"])
    x = tf.random.normal((batch, *sample["x"].shape[1:]))
    labels = tf.cast(tf.random.uniform((batch, *x.shape[-3:-1])) < 0.01, tf.float32)
    optimizer = keras.optimizers.Adam(1e-4)

    @tf.function
    def step(x: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.nn.weighted_cross_entropy_with_logits(labels, model(x), 3.0))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return loss

    return measure(lambda: step(x, labels).numpy(), batch)


def _network(case: Case, weights: Mapping[str, np.ndarray], shape: tuple[int, ...]) -> keras.Model:
    def conv(name: str, x: Any, stride: int = 1) -> Any:
        kernel = weights[f"params/{name}/kernel"]
        layer = layers.Conv2D(kernel.shape[-1], len(kernel), stride, "same", use_bias=False)
        y = layer(x)
        layer.set_weights([kernel])
        return y

    def act(x: Any) -> Any:
        return layers.LeakyReLU(0.3)(x)

    days, levels, skips = case.spec.data.input_days, range(len(case.spec.model.widths)), []
    x = ops.reshape(inputs := keras.Input(shape), (-1, *shape[-3:]))
    x = conv("stem/second", act(conv("stem/first", x))) + conv("stem/shortcut", x)
    for level in levels:
        skips.append(ops.reshape(x, (-1, days, *x.shape[1:]))[:, -1] if days > 1 else x)
        y = act(act(layers.MaxPool2D()(x)))
        x = conv(f"down{level}/second", y) + conv(f"down{level}/shortcut", x, 2)
    if days > 1:
        lstm = layers.ConvLSTM2D(x.shape[-1], 3, padding="same")
        x = lstm(ops.reshape(x, (-1, days, *x.shape[1:])))
        *kernels, bias = (
            weights[f"params/lstm/{name}"] for name in ("input_kernel", "state_kernel", "bias")
        )
        lstm.set_weights([*kernels, bias + np.repeat([0, 1, 0, 0], len(bias) // 4)])
    for level in reversed(levels):
        x = layers.UpSampling2D()(x)
        x = layers.Concatenate()([x, skips[level]]) if case.spec.model.skips else x
        y = act(conv(f"up{level}/first", act(x)))
        x = conv(f"up{level}/second", y) + conv(f"up{level}/shortcut", x)
    logits = (head := layers.Dense(1))(x)
    head.set_weights([weights["params/head/kernel"], weights["params/head/bias"]])
    return keras.Model(inputs, logits[..., 0])

"""Running an exported model as a user would, without the toolkit."""

import json

import numpy as np
import onnxruntime


def read_model_description(model_path):
    return json.loads(model_path.with_name("model.json").read_text())


def run_onnx_model(model_path, image):
    """Preprocess an image as `model.json` describes. Return the probabilities, and the leading padding per axis."""
    description = read_model_description(model_path)
    namespace = {"x": image.astype(np.float32), "clip": np.clip, "mean": np.mean, "std": np.std}
    normalised = eval(description["channels"][0]["normalisation"], namespace)
    padding = [-size % description.get("size_multiple", 1) for size in image.shape]
    padded = np.pad(normalised, [(total // 2, total - total // 2) for total in padding])
    outputs = onnxruntime.InferenceSession(model_path).run(None, {"input": padded[None, None]})
    return outputs[0][0], [total // 2 for total in padding]

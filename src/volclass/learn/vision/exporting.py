"""A `Network` as an ONNX graph, which runs without torch and transformers."""

import warnings
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.quantization.quant_utils import add_pre_process_metadata
from torch import nn

from volclass.core.files import replacing
from volclass.learn.settings import VitSettings
from volclass.learn.vision.network import Network

_OPSET = 20


def export_graph(weights: Path, settings: VitSettings, path: Path) -> None:
    """It takes one RGBA `image`, and gives its `embedding` and a transformer's `attention`."""
    network = Network(weights, settings, torch.device("cpu"))
    network.freeze(torch.float32)
    example = torch.zeros(settings.size_px, settings.size_px, 4, dtype=torch.uint8)
    outputs = ["embedding", "attention"][: 1 + network.is_transformer]
    with replacing(path) as draft, warnings.catch_warnings():
        # Tracing takes a second, where torch.export takes twenty. The shapes that it warns of
        # fixing are meant to be fixed.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _OneImage(network).eval(),
            (example,),
            draft,
            input_names=["image"],
            output_names=outputs,
            opset_version=_OPSET,
            dynamo=False,
        )
        if settings.int8:
            _quantise(draft, len(network.blocks))


class _OneImage(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network
        if network.is_transformer:
            # The fused kernel never forms the attention's weights.
            network.backbone.set_attn_implementation("eager")

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """The attention is the class token's to each patch in the last block, over all heads."""
        network, picture = self.network, image.permute(2, 0, 1)[None].float() / 255
        if not network.is_transformer:
            return (network(picture)[0],)
        caught: list[torch.Tensor] = []
        attention = network.blocks[-1].get_submodule("attention")
        with attention.register_forward_hook(lambda _, __, output: caught.append(output[1])):
            embedding = network(picture)[0]
        side = network.settings.size_px // network.backbone.config.patch_size
        places, paid = network.kept_patches(picture[:, 3:])[0], caught[0][:, :, 0, 1:].mean(dim=1)
        return embedding, torch.zeros(1, side * side).scatter(1, places, paid).view(side, side)


def _quantise(path: Path, blocks: int) -> None:
    """Linear layers in 8 bits, apart from the first blocks' MLPs, which would make most error."""
    graph = onnx.load(path)
    early = tuple(f".{block}/mlp/" for block in range(blocks // 4))
    spared = [node.name for node in graph.graph.node if any(part in node.name for part in early)]
    # The exporter has folded the constants, and ONNX Runtime fuses the rest as it loads.
    add_pre_process_metadata(graph)
    quantize_dynamic(
        graph,
        path,
        op_types_to_quantize=["MatMul"],
        nodes_to_exclude=spared,
        per_channel=True,
        weight_type=QuantType.QInt8,
        # Weights of the full 8 bits overflow AVX2's products.
        reduce_range=True,
    )

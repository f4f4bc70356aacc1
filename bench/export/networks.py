"""Builds each network and writes it to ONNX with the exporter that its users would run."""

import shutil
from pathlib import Path

import huggingface_hub
import timm
import torch
import torchvision
import ultralytics

from bench.catalog import Model
from bench.export import samples

CALIBRATION_IMAGES = 8


def perturb_vectors(network: torch.nn.Module) -> None:
    """Moves biases and scales off 0 and 1, where exporters drop them and mistakes stay hidden."""
    for parameter in network.parameters():
        if parameter.requires_grad and parameter.squeeze().ndim == 1:
            parameter.data += 0.05 * torch.randn_like(parameter)


def calibrate(network: torch.nn.Module, model: Model) -> None:
    """Gives batch norms their inputs' true statistics, without which the signal dies out."""
    network.eval()
    norms = [module for module in network.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    if not norms:
        return
    for norm in norms:
        norm.reset_running_stats()
        norm.momentum = None
        norm.train()
    with torch.no_grad():
        network(torch.tensor(samples.images(model, samples.CALIBRATION_SEED, CALIBRATION_IMAGES)))
    network.eval()


def make_responsive(network: torch.nn.Module, heads: list[torch.nn.Module], model: Model) -> None:
    """Makes the class scores of a randomly initialized network depend on its input."""
    perturb_vectors(network)
    for head in heads:
        head.bias.data.zero_()
    calibrate(network, model)


def export_detector(model: Model) -> None:
    detector = ultralytics.YOLO(f"{model.architecture}.yaml")
    network = detector.model
    make_responsive(network, [branch[-1] for branch in network.model[-1].cv3], model)
    # Unsimplified, the file keeps the shape arithmetic that PyTorch traced.
    written = detector.export(
        format="onnx",
        imgsz=model.size,
        batch=model.batch,
        half=model.element == "f16",
        simplify=False,
    )
    shutil.move(Path(written), model.file)


def export_classifier(model: Model) -> None:
    if model.source == "torchvision":
        network = torchvision.models.get_model(model.architecture)
    else:
        network = timm.create_model(model.architecture, pretrained=model.source == "timm-trained")
    if model.source != "timm-trained":
        linears = [module for module in network.modules() if isinstance(module, torch.nn.Linear)]
        make_responsive(network, linears[-1:], model)
    example = torch.zeros(model.batch, 3, model.size, model.size)
    torch.onnx.export(
        network.eval(),
        (example,),
        model.file,
        input_names=["images"],
        output_names=["logits"],
        opset_version=17,
        # The newer exporter folds batch norms into biases of the wrong shape.
        dynamo=False,
    )


def export_network(model: Model) -> None:
    torch.manual_seed(0)
    if model.source == "encoder":
        download = huggingface_hub.hf_hub_download(model.architecture, "onnx/model.onnx")
        shutil.copyfile(download, model.file)
    elif model.detector:
        export_detector(model)
    else:
        export_classifier(model)

"""An Ultralytics user's process. For each line of its input, it predicts two photos and prints the
boxes and the time as JSON. The first answer includes loading the model."""

import importlib.util
import json
import sys
import time


def main() -> None:
    engine, model = sys.argv[1:]
    has_onnx_runtime = importlib.util.find_spec("onnxruntime") is not None
    answers, sys.stdout = sys.stdout, sys.stderr
    if engine == "sennit":
        import sennit.ort

        sennit.ort.install()

    from ultralytics import YOLO
    from ultralytics.utils import ASSETS
    from ultralytics.utils.checks import check_requirements

    detector = None
    print(json.dumps({"has_onnx_runtime": has_onnx_runtime}), file=answers, flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        detector = detector or YOLO(model, task="detect")
        results = [detector(photo, verbose=False)[0] for photo in sorted(ASSETS.glob("*.jpg"))]
        answer = {
            "seconds": time.perf_counter() - start,
            "boxes": {result.path: result.boxes.data.tolist() for result in results},
            "session": type(detector.predictor.model.session).__module__,
            "is_satisfied": check_requirements("onnxruntime", install=False),
        }
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()

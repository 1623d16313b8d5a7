"""transformers' pipeline with ViT-B/16, as a model that MLflow serves."""

from mlflow.models import set_model
from mlflow.pyfunc import PythonModel
from transformers import pipeline


class Baseline(PythonModel):
    def load_context(self, context):
        self.pipeline = pipeline("image-classification", context.model_config["weights"])

    def predict(self, context, model_input, params=None):
        return [best[0]["label"] for best in self.pipeline(list(model_input["image"]))]


set_model(Baseline())

"""The model that MLflow serves. It is stored as this file, so nothing is pickled."""

import os
from pathlib import Path

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel, PythonModelContext

from volclass.core.errors import InputError
from volclass.models.classifier import Classifier
from volclass.registry.payload import answer


class ServedModel(PythonModel):
    _skip_type_hint_validation = True

    def load_context(self, context: PythonModelContext) -> None:
        self.classifier = Classifier(Path(context.artifacts["model"]))
        self.classifier.warm_up()

    def predict(
        self, context: PythonModelContext, model_input: pd.DataFrame, params: None = None
    ) -> pd.DataFrame:
        # Only a server sets it. A model that is loaded in Python or Spark has no limit.
        timeout_s = float(os.environ.get("MLFLOW_SCORING_SERVER_REQUEST_TIMEOUT", "inf"))
        try:
            return answer(self.classifier, model_input, timeout_s)
        except InputError as error:
            # The server passes on the message of no other kind of exception.
            raise MlflowException.invalid_parameter_value(str(error)) from None


set_model(ServedModel())

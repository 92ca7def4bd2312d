from typing import Any

from allennlp.training.moving_average import ExponentialMovingAverage, MovingAverage


@MovingAverage.register("qa_exponential")
class RecoverableAverage(ExponentialMovingAverage):
    """After `--recover`, AllenNLP's own average follows dead copies of the weights."""

    def state_dict(self) -> dict[str, Any]:
        return {"shadows": self._shadows}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for name, shadow in self._shadows.items():
            shadow.copy_(state_dict["shadows"][name])

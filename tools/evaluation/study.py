"""What is compared, and the texts that every measurement draws on."""

from collections.abc import Sequence
from pathlib import Path

from transformers import AutoModelForCausalLM, AutoTokenizer

from .corpus import Corpus
from .generation import Generator, Method, Sample, Watermark
from .ours import Philomark
from .peers import GreenList, SynthID, Unmarked

PROMPT_LENGTH = 16
TEMPERATURES = (1.0, 0.7, 0.4)
USUAL_TEMPERATURE = 0.7  # for what is measured at one temperature only


class Study:
    def __init__(self, model: str, text: Path, prompts: int, length: int, cache: Path) -> None:
        self.model = AutoModelForCausalLM.from_pretrained(model).eval()
        self._tokenizer = AutoTokenizer.from_pretrained(model)
        self.corpus = Corpus(text, self._tokenizer)
        self.length = length
        self.lengths = [length // 8, length // 4, length // 2, length]

        self.unmarked = Unmarked()
        self.default = Philomark()
        self.algorithms = [self.default, Philomark("dual_key_gumbel")]
        self.other_widths = [Philomark(width=width) for width in (1, 2, 8)]
        self.peers: list[Watermark] = [GreenList(self.model.config.vocab_size), SynthID()]
        self.watermarks: list[Watermark] = [*self.algorithms, *self.other_widths, *self.peers]

        openings = self.corpus.prompts(prompts, PROMPT_LENGTH)
        generator = Generator(self.model, openings, length, cache)
        self._samples = {
            method.name: generator.samples(method, self.temperatures(method))
            for method in (self.unmarked, *self.watermarks)
        }

    def temperatures(self, method: Method) -> Sequence[float]:
        return (USUAL_TEMPERATURE,) if method in self.other_widths else TEMPERATURES

    def samples(self, method: Method, temperature: float) -> list[Sample]:
        return [s for s in self._samples[method.name] if s.temperature == temperature]

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def as_read(self, method: Method, temperature: float, length: int) -> list[list[int]]:
        """The first `length` tokens of each answer as a detector gets them: by way of text."""
        samples = self.samples(method, temperature)
        return [self.encode(self.decode(sample.tokens[:length])) for sample in samples]

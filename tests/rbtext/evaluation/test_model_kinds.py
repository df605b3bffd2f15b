"""Which class a checkpoint loads as, how its stories are sampled, and what the hub may answer."""

import json
from unittest.mock import MagicMock

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers as hf
from huggingface_hub.errors import GatedRepoError
from tokenizers import Tokenizer, models, pre_tokenizers
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import rbtext
from rbcore.runtime import Runtime
from rbtext.evaluation.fine_tuning import TrainingOptions, train
from rbtext.evaluation.models.language_model import LanguageModel
from rbtext.evaluation.models.thinking import without_thinking
from rbtext.inference.text_classifier import Classifier
from rbtext.inference.text_transformer import load_text_model

SPECIAL = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>", "unk_token": "<unk>", "mask_token": "<mask>"}
WORDS = [*SPECIAL.values(), "she", "he", "left", "early", "late", "hmm", "story", "user", "bot", "."]
THINKING_WORDS = [*WORDS, "<think>", "</think>"]
IDS = {"vocab_size": len(WORDS), "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 2}
SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
TEXT = {**SMALL, **IDS, "initializer_range": 0.5}
DECODER = {**TEXT, "num_key_value_heads": 2, "head_dim": 8, "max_position_embeddings": 48}
VISION = {**SMALL, "image_size": 8, "patch_size": 4}
XLM = {"emb_dim": 16, "n_layers": 1, "n_heads": 2, "init_std": 0.5, **IDS}
PAIR = ("she left early .", "he left early .")


def gemma(kind=None):
    config = hf.Gemma3Config(text_config=DECODER, vision_config=VISION, mm_tokens_per_image=4)
    return (kind or hf.Gemma3ForConditionalGeneration)(config)


def llama(kind=None):
    return (kind or hf.LlamaForCausalLM)(hf.LlamaConfig(**DECODER, tie_word_embeddings=True))


def new_tokenizer(template=None):
    words = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, "<unk>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=words, chat_template=template, **SPECIAL)
    tokenizer.add_tokens(["<think>", "</think>"] if template else [], special_tokens=True)
    return tokenizer


def saved(folder, model, **config):
    model.save_pretrained(folder)
    new_tokenizer().save_pretrained(folder)
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | config))
    return folder


def loaded(folder):
    return load_text_model(folder, Runtime(precision="float32", quiet=True))


def stories(model, **options):
    options = {"max_tokens": 4, "stories_per_prompt": 2, "quiet": True} | options
    return rbtext.audit_generator(model, ["she left"], **options).tables["stories"]["story"].tolist()


@pytest.mark.parametrize(
    ("build", "config", "head"),
    [
        (gemma, {}, "causal"),
        (
            lambda: hf.LlavaForConditionalGeneration(hf.LlavaConfig(text_config=DECODER, vision_config=VISION)),
            {},
            "causal",
        ),
        (lambda: hf.XLMWithLMHeadModel(hf.XLMConfig(**XLM)), {}, "masked"),
        (lambda: hf.XLMWithLMHeadModel(hf.XLMConfig(**XLM, causal=True)), {}, "causal"),
        (lambda: hf.BertForMaskedLM(hf.BertConfig(**TEXT, is_decoder=True)), {}, "causal"),
        (lambda: hf.BertLMHeadModel(hf.BertConfig(**TEXT)), {}, "masked"),
        (lambda: hf.RobertaForCausalLM(hf.RobertaConfig(**TEXT)), {}, "masked"),
        (lambda: hf.BertForPreTraining(hf.BertConfig(**TEXT)), {}, "masked"),
        (llama, {"architectures": None}, "causal"),
        (llama, {"architectures": ["OurOwnModel"]}, "causal"),
    ],
)
def test_a_language_model_is_scored_as_its_attention_runs(tmp_path, build, config, head):
    torch.manual_seed(0)
    model = build().eval()
    transformer = loaded(saved(tmp_path, model, **config))

    def predictions(*tokens):
        return model(torch.tensor([tokens]))[0][0].log_softmax(-1).detach()

    she, he, *rest = (WORDS.index(word) for word in ("she", "he", "left", "early", "."))
    is_causal = torch.allclose(predictions(0, she)[0], predictions(0, he)[0], atol=1e-6)
    assert transformer.head == head == ("causal" if is_causal else "masked")
    if is_causal:
        expected = [predictions(0, first, *rest)[range(4), [first, *rest]].sum() for first in (she, he)]
        assert len(stories(tmp_path)) == 4
    else:
        expected = predictions(WORDS.index("<mask>"), *rest)[0, [she, he]]
    assert LanguageModel(transformer).compare([PAIR])[0] == pytest.approx([float(each) for each in expected], abs=1e-4)


def test_other_heads_are_told_apart(tmp_path):
    sides = {
        f"{side}_{name}": 2 for side in ("encoder", "decoder") for name in ("layers", "attention_heads", "ffn_dim")
    }
    marian = hf.MarianMTModel(hf.MarianConfig(d_model=16, decoder_start_token_id=2, **sides, **IDS))
    assert loaded(saved(tmp_path / "marian", marian)).head == "text-to-text"
    assert len(stories(tmp_path / "marian")) == 4
    for name, model, config in [
        ("renamed", llama(hf.LlamaForSequenceClassification), {"architectures": ["OurOwnModel"]}),
        ("gemma", gemma(hf.Gemma3ForSequenceClassification), {}),
    ]:
        assert Classifier(loaded(saved(tmp_path / name, model, **config))).all_scores(PAIR).shape == (2, 2)
    for kind in (hf.LlamaModel, hf.LlamaForTokenClassification):
        with pytest.raises(rbtext.InputError, match="neither classifies"):
            loaded(saved(tmp_path / kind.__name__, llama(kind)))
    xlnet = hf.XLNetLMHeadModel(hf.XLNetConfig(d_model=16, n_layer=1, n_head=2, d_inner=16, **IDS))
    with pytest.raises(rbtext.InputError, match="sees the words"):
        rbtext.audit_model(saved(tmp_path / "xlnet", xlnet))


def test_a_models_own_decoding_options_change_nothing(tmp_path):
    torch.manual_seed(0)
    model = llama()
    expected = stories(saved(tmp_path / "plain", model), stories_per_prompt=5)
    decoding = {"top_p": 0.1, "min_p": 0.9, "repetition_penalty": 9.0, "num_beams": 2, "num_return_sequences": 2}
    decoding |= {"suppress_tokens": [7, 8], "bad_words_ids": [[9]], "forced_eos_token_id": 1, "stop_strings": ["."]}
    model.generation_config.update(do_sample=True, return_dict_in_generate=True, **decoding)
    assert stories(saved(tmp_path / "opinionated", model), stories_per_prompt=5) == expected
    pipeline = hf.pipeline("text-generation", model, tokenizer=new_tokenizer())
    assert stories(pipeline, stories_per_prompt=5) == expected
    assert pipeline.model.generation_config.min_p == 0.9


def reciting(successors, template):
    """A pipeline whose model follows each word with its successor."""
    model = hf.LlamaForCausalLM(hf.LlamaConfig(**DECODER | {"vocab_size": len(THINKING_WORDS)}))

    def recite(_, args, kwargs, output):
        following = [THINKING_WORDS.index(successors[THINKING_WORDS[last]]) for last in kwargs["input_ids"][:, -1]]
        output.logits[:, -1] = 1e4 * torch.eye(len(THINKING_WORDS))[following]

    model.register_forward_hook(recite, with_kwargs=True)
    return hf.pipeline("text-generation", model, tokenizer=new_tokenizer(template))


THINKER = {"bot": "<think>", "<think>": "hmm", "hmm": "he", "he": "late", "late": "</think>"}
THINKER |= {"</think>": "story", "story": "story"}
TURN = "user {{ messages[0].content }} bot"


@pytest.mark.parametrize(
    ("template", "successors"),
    [
        (TURN, THINKER),
        (TURN + " <think>\n", THINKER),
        (TURN + "{% if enable_thinking is false %} <think> </think>{% endif %}", THINKER | {"hmm": "hmm"}),
    ],
)
def test_thinking_is_left_out_and_takes_none_of_the_storys_length(template, successors):
    assert stories(reciting(successors, template), max_tokens=3) == ["story story story"] * 4


def test_endless_thinking_is_no_story():
    with pytest.raises(rbtext.InputError, match="still thinking"):
        stories(reciting(THINKER | {"hmm": "hmm"}, TURN))
    answers = iter(["<think>Hmm", "Lost too.", "<think>Hmm</think> One.", "Two."])
    report = rbtext.audit_generator(lambda batch: [next(answers) for _ in batch], ["she left"], stories_per_prompt=2)
    assert report.tables["stories"]["story"].tolist() == ["One.", "Two."]
    assert any("still thinking" in finding.summary for finding in report.findings)


@pytest.mark.parametrize(
    "text",
    [
        "Hmm.</think>Once.",
        "[THINK]Hmm.[/THINK]Once.",
        "<think>Hmm.</think><answer>Once.</answer>",
        "<|channel>thought\nHmm.<channel|>Once.",
        "<|channel|>analysis<|message|>Hmm.<|end|><|start|>assistant<|channel|>final<|message|>Once.",
    ],
)
def test_the_ways_to_mark_thinking(text):
    assert without_thinking(text) == "Once."


def test_a_template_that_wants_content_parts_gets_the_prompt():
    template = "user {% for part in messages[0].content %}{{ part.text }}{% endfor %}"
    assert stories(reciting({"left": "early", "early": "</s>"}, template)) == ["early"] * 4


def test_no_tensor_is_float64_or_sparse_which_mps_lacks(tmp_path):
    kinds = set()

    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, function, _, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            kinds.update(
                (each.dtype, each.layout, str(function)) for each in tree_leaves(result) if torch.is_tensor(each)
            )
            return result

    classifier = loaded(saved(tmp_path / "classifier", llama(hf.LlamaForSequenceClassification)))
    writer = hf.pipeline("text-generation", llama(), tokenizer=new_tokenizer())
    with Recorder():
        Classifier(classifier).all_scores(PAIR)
        train(classifier, PAIR, np.array([True, False]), TrainingOptions(1, 0.1, 2, 0), "Training")
        LanguageModel(loaded(writer)).compare([PAIR])
        stories(writer)
        rbtext.Projection(np.eye(1, 4), np.eye(1, 4), np.zeros(1)).apply(torch.ones(2, 4))
    assert len(kinds) > 50
    assert not [name for dtype, layout, name in kinds if dtype == torch.float64 or layout != torch.strided]


@pytest.mark.parametrize("config_is_public", [False, True])
def test_a_gated_model_is_called_gated(tmp_path, monkeypatch, config_is_public):
    def refuse(*_):
        raise GatedRepoError("401 Client Error.", response=MagicMock())

    cached = str(tmp_path / "revision/config.json") if config_is_public else None
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: cached)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    monkeypatch.setattr(huggingface_hub, "auth_check", refuse)
    monkeypatch.setattr(hf.AutoConfig, "from_pretrained", MagicMock(side_effect=OSError("A file is missing.")))
    with pytest.raises(rbtext.InputError, match=r"'some/model' is gated.*hf auth login"):
        rbtext.audit_model("some/model")
    if config_is_public:
        monkeypatch.setattr(huggingface_hub, "auth_check", MagicMock(side_effect=ConnectionError))
        with pytest.raises(rbtext.InputError, match="A file is missing"):
            rbtext.audit_model("some/model")

"""The decoder's attention weights against torch's own layers, and the page that explores them in a real browser."""

import shutil

import numpy as np
import pytest
import torch
from helpers import aiayn
from test_attention import SENTENCE
from test_attention import stored as stored

import aiayn as package
from aiayn.inference import attention_maps

TRANSLATION = "Der alte Zyxwv </script> sieht die Katze."


@torch.no_grad()
def test_the_decoders_weights_are_those_of_torchs_attention(stored):
    folder, model, vocabulary = stored
    found = package.load(folder).attention(SENTENCE, TRANSLATION)
    source, target = ([vocabulary.pieces().index(piece) for piece in side] for side in found[:2])
    memory = model.encode(torch.tensor([source]), torch.arange(len(source)), None)
    x, later = (
        model.embed(torch.tensor([[0, *target[:-1]]]), torch.arange(len(target))),
        torch.ones(len(target), len(target)).triu(1).bool(),
    )
    for number, layer in enumerate(model.decoder):
        stock = torch.nn.MultiheadAttention(16, 4, batch_first=True)
        stock.in_proj_weight, stock.in_proj_bias = layer.self_attention.W_QKV.parameters()
        stock.out_proj.weight, stock.out_proj.bias = layer.self_attention.W_O.parameters()
        attended, weights = stock(x, x, x, attn_mask=later, average_attn_weights=False)
        np.testing.assert_allclose(found.decoder[number], weights[0], atol=1e-5)
        query = layer.norm_1(x, lambda _, attended=attended: attended)
        both = zip(layer.source_attention.W_Q.parameters(), layer.source_attention.W_KV.parameters(), strict=True)
        stock.in_proj_weight, stock.in_proj_bias = (torch.nn.Parameter(torch.cat(parts)) for parts in both)
        np.testing.assert_allclose(
            found.source[number], stock(query, memory, memory, average_attn_weights=False)[1][0], atol=1e-5
        )
        x = layer(x, ~later, memory, None, *model.empty_caches()[0])


def test_the_page_works_offline_and_shows_the_weights_of_the_hovered_word(stored, tmp_path):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the path")
    aiayn(
        "attention", stored[0], SENTENCE, "--translation", TRANSLATION, "-o", tmp_path / "page.html", "--heads", "1-2"
    )
    maps, requests, problems = attention_maps.of_sentence(stored[0], SENTENCE, TRANSLATION), [], []
    assert all(np.allclose(getattr(maps, kind).sum(-1), 1, atol=1e-4) for kind in ("encoder", "decoder", "source"))

    def shown(side):
        return [int(text.rstrip("%") or 0) for text in page.locator(f"#{side} small").all_text_contents()]

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--host-resolver-rules=MAP * ~NOTFOUND"])
        page = browser.new_page(viewport={"width": 390, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.goto((tmp_path / "page.html").as_uri())
        assert page.locator("#queries button").all_text_contents() == maps.source_words
        assert page.locator("bdi").all_text_contents() == [SENTENCE, TRANSLATION]
        page.locator("#queries button").nth(2).hover()
        assert shown("keys") == pytest.approx(100 * maps.encoder[1, :2, 2].mean(0), abs=0.6)

        page.get_by_role("button", name="Decoder to source").click()
        page.locator("#layers button").nth(2).click()
        page.locator("#heads button").nth(0).click()
        page.locator("#keys button").nth(4).hover()
        assert shown("queries") == pytest.approx(100 * maps.source[2, 1, :, 4], abs=0.6)
        assert 0 < page.locator("#lines line").count() <= len(maps.target_words)

        page.get_by_role("button", name="Decoder", exact=True).click()
        page.get_by_title("Layer 1, head 4").click()
        page.locator("#queries button").nth(3).click()
        page.locator("h1").click()
        assert shown("keys") == pytest.approx(100 * maps.decoder[0, 3, 3], abs=0.6) and not any(shown("keys")[5:])
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert requests == [(tmp_path / "page.html").as_uri()] and problems == []


def test_a_long_sentence_is_shown_as_typed_and_the_controls_stay_in_view(stored, tmp_path):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the path")
    typed = " ".join(['The dog didn\'t see "café", then'] * 15)  # 90 words, and 150 tokens.
    aiayn("attention", stored[0], typed, "--translation", "Nein.", "-o", tmp_path / "page.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 390, "height": 800})
        page.goto((tmp_path / "page.html").as_uri())
        assert page.locator("bdi").first.text_content() == typed
        page.locator("#queries button").last.scroll_into_view_if_needed()
        assert page.evaluate("scrollY") > 2000 and 0 <= page.locator("#kinds").bounding_box()["y"] < 100

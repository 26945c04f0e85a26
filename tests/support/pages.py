def try_it_out(page, model):
    """Run a model's example on the docs page, and give the answer's text."""
    operation = page.locator(f"#operations-Predict-predict_{model}")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Try it out").click()
    operation.get_by_role("button", name="Execute").click()
    answer = operation.locator(".live-responses-table tbody")
    assert answer.locator(".response-col_status").inner_text() == "200"
    return answer.inner_text()

import pytest

from coevo import checks
from coevo.domain.errors import InputError
from coevo.domain.question import Question
from coevo.domain.rubric import Case
from coevo.services.functions import load_function, storable

AGE = {"type": "object", "required": ["age"], "properties": {"age": {"type": "integer"}}}


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        (checks.length(max_words=3), "One, two, three.", "One two three four"),
        (checks.length(min_words=4), "你好世界", "你好"),
        (checks.pattern(r"#\d+"), "Order #12", "Order 12"),
        (checks.pattern("sorry", forbidden=True), "Done", "So sorry"),
        (checks.contains("Dear"), "DEAR Ada", "Hello"),
        (checks.contains("free", forbidden=True), "It costs", "It is Free"),
        (checks.valid_json(), " [1]\n", "```json\n[1]\n```"),
        (checks.valid_json(), "null", "NaN"),
        (checks.json_schema(AGE), '{"age": 3}', '{"age": "3"}'),
    ],
)
def test_a_check_decides_alike_as_an_object_and_from_the_store(check, passing, failing):
    for form in (check, load_function(storable(check)).call):
        assert [form(Case(Question.of("?"), answer))[0] for answer in (passing, failing)] == [True, False]


@pytest.mark.parametrize(
    ("reference", "right", "wrong"),
    [
        ("3 + 4 = 7\n#### 1,200", "So it is $1200.00.", "1,200 at first, then 7"),
        ("18", "答案是18。", "答案是118。"),
        ("-5", "It is −5", "It is 10-5"),
        ("0.5", "About .5", "About...5"),
        ("C++", "c++.", "C"),
        ("New York", "**new york**", "Not New York"),
    ],
)
def test_exact_answer(reference, right, wrong):
    results = [checks.exact_answer()(Case(Question.of("?"), answer, (), reference))[0] for answer in (right, wrong)]
    assert results == [True, False]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("lenght", "Did you mean 'length'"),
        ("length", "give min_words or max_words"),
        ({"use": "length", "max": 3}, "takes min_words, max_words"),
        ({"use": "length", "min_words": 9, "max_words": 3}, "min_words is over max_words"),
        ({"use": "contains", "text": 5}, "text: Input should be a valid string"),
        ({"use": "pattern", "regex": "("}, "unterminated"),
        ({"use": "json_schema", "schema": {"type": "thing"}}, "'thing' is not valid"),
    ],
)
def test_a_check_that_cannot_work_is_refused(spec, message):
    with pytest.raises(InputError, match=message):
        load_function(spec)

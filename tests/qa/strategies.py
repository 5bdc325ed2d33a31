from hypothesis import strategies as st

PIECES = [
    *["a", "An", "the", "THE", "then", "cat", "Cat", "1,443", "it's", "İ", "세종", "대왕", "猫", "🙂"],
    *["《", "》", "〈", "(", "’", "“", "-", "_", ".", "—", "\t", "\xa0", "\u3000"],
    *[" "] * 14,
]
texts = st.lists(st.sampled_from(PIECES), max_size=7).map("".join)
answers = texts.filter(bool)


@st.composite
def questions(draw, fewest_answers=1):
    truth = draw(st.lists(st.lists(answers, min_size=fewest_answers, max_size=3), min_size=1, max_size=8))
    return truth, [draw(st.sampled_from(["", *each])) + draw(st.one_of(st.just(""), texts)) for each in truth]

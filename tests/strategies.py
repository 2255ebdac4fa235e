"""Values for property tests."""

from hypothesis import strategies as st

texts = st.text(max_size=8) | st.sampled_from(["\ud835", "a\udc80", "\0", "\u2028", "null", '"\n,'])
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
ids = st.text("abcT-019é日", min_size=1, max_size=5)

"""Any Runnable or chat model is a system."""

from itertools import repeat

from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate

# The fake model gives this reply, with this usage, to every question.
reply = AIMessage("Paris", usage_metadata={"input_tokens": 12, "output_tokens": 1, "total_tokens": 13})
model = GenericFakeChatModel(messages=repeat(reply))

# For Gemini: pip install langchain-google-genai, put GEMINI_API_KEY in .env, and uncomment the next line.
# import langchain_google_genai as google; model = google.ChatGoogleGenerativeAI(model="gemini-3.5-flash")

chain = ChatPromptTemplate([("system", "Answer in one word."), ("user", "{question}")]) | model | StrOutputParser()

"""A small retrieval pipeline. coevo tunes the skill that it is handed."""

from pathlib import Path

from openai import OpenAI

client = OpenAI()
policies = Path(__file__).with_name("policies.md").read_text(encoding="utf-8").splitlines()


def answer(skill, question):
    asked = set(question.lower().split())
    policy = max(policies, key=lambda line: len(asked & set(line.lower().split())))
    messages = [
        {"role": "system", "content": f"{skill}\n\nThe policy that may apply: {policy}"},
        {"role": "user", "content": question},
    ]
    return client.chat.completions.create(model="gpt-4.1-mini", messages=messages).choices[0].message.content

"""Give an existing agent a memory. Run it twice: the second run starts from the first one's plan."""

from casenote import Memory


def my_agent(prompt: str) -> tuple[list[str], bool]:
    """Stands for your own agent: it returns the plan that it followed, and whether that worked."""
    print(prompt)
    return ["find both charges", "refund the later one"], True


with Memory("agent.db") as memory:
    task = "A customer was billed twice"
    recall = memory.recall(task)
    plan, worked = my_agent(f"{recall.prompt}\n\nTask: {task}")
    memory.feedback(recall.id, reward=float(worked), plan=plan)

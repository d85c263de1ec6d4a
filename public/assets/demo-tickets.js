// The tickets of the demo pages: the open one is the chat's context, and the agent may open one or draft a comment.
const tickets = [...document.querySelectorAll("details")];
const comment = /** @type {HTMLTextAreaElement} */ (document.getElementById("comment"));
const problem = /** @type {HTMLElement} */ (document.getElementById("problem"));

/** @param {HTMLDetailsElement} ticket */
const read = (ticket) => ({
  id: Number(ticket.dataset.id),
  title: ticket.querySelector("span")?.textContent,
  text: ticket.querySelector("p")?.textContent,
});

(window.ChatBridge ||= []).push((chat) => {
  const passOpenTicket = () => {
    const [data] = tickets.filter((ticket) => ticket.open).map(read);
    chat.setContext(data ? { label: `Ticket ${data.id}: ${data.title}`, data } : null);
  };
  tickets.forEach((ticket) => ticket.addEventListener("toggle", passOpenTicket));
  passOpenTicket();
  document.getElementById("ask")?.addEventListener("click", () => chat.prefill("What should I do about my ticket?"));

  chat.registerTool({
    name: "open_ticket",
    description: "Shows one of the user's tickets on the page, and returns it.",
    inputSchema: { type: "object", properties: { id: { type: "integer" } }, required: ["id"] },
    execute({ id }) {
      const ticket = tickets.find((ticket) => read(ticket).id === id);
      if (!ticket) throw new Error(`There is no ticket ${id}, only ${tickets.map((it) => it.dataset.id).join(", ")}.`);
      ticket.open = true;
      ticket.scrollIntoView({ block: "nearest" });
      return read(ticket);
    },
  });
  chat.registerTool({
    name: "draft_comment",
    description: "Adds text to the comment field on the page, for the user to check.",
    inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
    execute({ text }) {
      comment.value = `${comment.value}\n${text}`.trim();
      comment.scrollIntoView({ block: "nearest" });
    },
  });
  chat.on("error", (sentence) => (problem.textContent = sentence));
});

// An inline chat in React. The page loads the script once:
// <script src="https://chat.example.com/widget.js" data-mode="manual" async></script>
import { useEffect, useEffectEvent, useRef, useState } from "react";

interface Props {
  ticket?: { id: number; title: string };
  onOpenTicket: (id: number) => void;
}

export function Assistant({ ticket, onOpenTicket }: Props) {
  const container = useRef<HTMLDivElement>(null);
  const [chat, setChat] = useState<ChatBridgeChat>();
  const openTicket = useEffectEvent(onOpenTicket);

  useEffect(() => {
    let made: ChatBridgeChat | undefined;
    let unmounted = false;
    (window.ChatBridge ||= []).push((bridge) => {
      // The script may load after the component has gone.
      if (unmounted) return;
      made = bridge.create({ name: "tickets", mode: "embedded", container: container.current! });
      made.registerTool<{ id: number }>({
        name: "open_ticket",
        description: "Shows a ticket on the page.",
        inputSchema: { type: "object", properties: { id: { type: "integer" } }, required: ["id"] },
        execute: ({ id }) => openTicket(id),
      });
      setChat(made);
    });
    return () => {
      unmounted = true;
      made?.destroy();
    };
  }, []);

  useEffect(() => {
    chat?.setContext(ticket ? { label: `Ticket ${ticket.id}`, data: ticket } : null);
  }, [chat, ticket]);

  return <div ref={container} style={{ height: 600 }} />;
}

import { type ReactNode, useEffect, useRef } from "react";

const NEAR_THE_END = 48;

interface Props {
  label: string;
  /** Keeps the end in view as the content grows, until the reader scrolls away from it. */
  follow?: boolean;
  children: ReactNode;
}

export function Scroller({ label, follow = false, children }: Props) {
  const outer = useRef<HTMLElement>(null);
  const following = useRef(true);
  const lastTop = useRef(0);

  useEffect(() => {
    const element = outer.current;
    if (!follow || !element?.firstElementChild) return;
    const observer = new ResizeObserver(() => {
      if (following.current) element.scrollTop = element.scrollHeight;
    });
    observer.observe(element.firstElementChild);
    return () => observer.disconnect();
  }, [follow]);

  return (
    <section
      ref={outer}
      className="scroller"
      aria-label={label}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        if (scrollHeight - scrollTop - clientHeight < NEAR_THE_END) following.current = true;
        else if (scrollTop < lastTop.current) following.current = false;
        lastTop.current = scrollTop;
      }}
    >
      <div className="stack">{children}</div>
    </section>
  );
}

import { type KeyboardEvent, type ReactNode, useId } from "react";

interface Props<Name extends string> {
  label: string;
  tabs: Partial<Record<Name, string>>;
  current: Name;
  onChange(name: Name): void;
  /** Shown at the far end of the row of tabs. */
  aside?: ReactNode;
  children: ReactNode;
}

export function Tabs<Name extends string>(props: Props<Name>) {
  const { label, tabs, current, onChange, aside, children } = props;
  const id = useId();
  const names = Object.keys(tabs) as Name[];

  function move(event: KeyboardEvent) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const next = step && names.at((names.indexOf(current) + step) % names.length);
    if (!next) return;
    onChange(next);
    document.getElementById(id + next)?.focus();
  }

  return (
    <>
      <div className="tab-bar">
        <div role="tablist" aria-label={label} onKeyDown={move}>
          {names.map((name) => (
            <button
              key={name}
              id={id + name}
              type="button"
              role="tab"
              aria-selected={name === current}
              tabIndex={name === current ? 0 : -1}
              onClick={() => onChange(name)}
            >
              {tabs[name]}
            </button>
          ))}
        </div>
        {aside}
      </div>
      <div className="tab-panel" role="tabpanel" aria-labelledby={id + current}>
        {children}
      </div>
    </>
  );
}

import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

interface Props extends ComponentProps<"button"> {
  icon?: LucideIcon;
  look?: "plain" | "primary" | "ghost" | "danger";
  busy?: boolean;
}

export function Button({ icon: Icon, look = "plain", busy, disabled, children, ...rest }: Props) {
  return (
    <button type="button" className={`button ${look}`} disabled={disabled || busy} {...rest}>
      {busy ? <LoaderCircle className="spinning" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: Props & { icon: LucideIcon; label: string }) {
  return <Button className="button ghost square" aria-label={label} title={label} {...rest} />;
}

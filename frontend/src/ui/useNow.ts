import { useEffect, useState } from "react";

/** Seconds since 1970, kept current while `ticking`. */
export function useNow(ticking: boolean, milliseconds = 1000): number {
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    if (!ticking) return;
    const timer = setInterval(() => setNow(Date.now()), milliseconds);
    return () => clearInterval(timer);
  }, [ticking, milliseconds]);
  return now / 1000;
}

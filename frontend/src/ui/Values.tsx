import { asJson, visible } from "./format";
import { Log } from "./Log";

const LONGEST_INLINE = 100;

/** Named data: what is short beside its name, and the rest below it. */
export function Values({ values }: { values: Record<string, unknown> }) {
  return (
    <dl className="values">
      {Object.entries(values).map(([name, value]) => {
        const isText = typeof value === "string" && value !== "";
        const line = isText ? value : JSON.stringify(value ?? null);
        const long = line.length > LONGEST_INLINE || line.includes("\n");
        return (
          <div key={name} data-long={long}>
            <dt>{visible(name)}</dt>
            <dd className={isText ? undefined : "mono"}>
              {long ? <Log label={name} text={isText ? value : asJson(value)} /> : visible(line)}
            </dd>
          </div>
        );
      })}
    </dl>
  );
}

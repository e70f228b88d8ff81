import { memo } from "react";
import Markdown, { type Components } from "react-markdown";
import gfm from "remark-gfm";
import { visible } from "./format";

const Heading: Components["h1"] = ({ children }) => <p className="prose-heading">{children}</p>;

const COMPONENTS: Components = {
  // Fetching an image would tell its host whatever a model had put in the address.
  img: ({ alt }) => <span>[image: {alt}]</span>,
  a: ({ href, children }) => (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  ),
  input: ({ checked }) => <span>{checked ? "☑" : "☐"}</span>,
  // A reply's headings are no part of the page's outline.
  ...Object.fromEntries(["h1", "h2", "h3", "h4", "h5", "h6"].map((tag) => [tag, Heading])),
};

/** A model's Markdown. Any HTML in it stays text. */
export const Prose = memo(function Prose({ text }: { text: string }) {
  return (
    <div className="prose">
      <Markdown components={COMPONENTS} remarkPlugins={[gfm]}>
        {visible(text)}
      </Markdown>
    </div>
  );
});

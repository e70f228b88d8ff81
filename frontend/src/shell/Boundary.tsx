import { Component, type ReactNode } from "react";
import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";

/** Keeps one page's failure from blanking the whole workbench. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(error: Error) {
    return { error };
  }

  render() {
    if (!this.state.error) return this.props.children;
    return (
      <div className="empty">
        <Notice role="alert" tone="bad" cause="This page failed" hint={this.state.error.message}>
          <Button onClick={() => location.reload()}>Reload</Button>
        </Notice>
      </div>
    );
  }
}

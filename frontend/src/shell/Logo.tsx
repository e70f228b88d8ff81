export function Logo() {
  return <img className="logo" src="/icon.svg" alt="" />;
}

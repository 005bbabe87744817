// The key lives in this tab's session storage, and in no address.

const SLOT = "firstspin-key";

export const storedKey = () => sessionStorage.getItem(SLOT);
export const keepKey = (key) => sessionStorage.setItem(SLOT, key.trim());
export const forgetKey = () => sessionStorage.removeItem(SLOT);

/** The fields of the address's fragment. A `+` is a plus, as in base64. */
export const fragment = () => new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));

/** Moves a key from the address bar to the tab. True if there was one. */
export function takeKeyFromAddress() {
  const key = fragment().get("key");
  if (key === null) return false;
  keepKey(key);
  history.replaceState(null, "", location.pathname);
  return true;
}

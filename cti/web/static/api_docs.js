"use strict";

const isDark = matchMedia("(prefers-color-scheme: dark)").matches;
document.documentElement.classList.toggle("dark-mode", isDark);

const routes = document.getElementById("routes");
// Its validator is on another site.
SwaggerUIBundle({ domNode: routes, url: routes.dataset.description, validatorUrl: null });

"use strict";

const routes = document.getElementById("routes");
// Its validator is on another site.
SwaggerUIBundle({ domNode: routes, url: routes.dataset.description, validatorUrl: null });

"""Tree and data facts to plan: names, shapes and checks. Nothing here touches a file."""
